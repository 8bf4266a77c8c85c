# Every fusion in zoo.fusions.
only: null
