"""Side-by-side measurements, and the plain implementations that the tests also use as truth."""
