# cwru.csv lists the files: the manifest's columns, then each file's size and checksum.
# The checksums are those of a mirror, github.com/s-whynot/CWRU-dataset.
title: The drive-end bearing faults of CWRU
credit: Case Western Reserve University Bearing Data Center; no licence is stated
url: https://engineering.case.edu/sites/default/files/
