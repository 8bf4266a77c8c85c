title: VBL-VA001, 4,000 recordings of small water pumps (about 16 GB once unpacked)
credit: Ihsannur, Atmaja, Suyanto and Arifianto, doi 10.5281/zenodo.7006575, CC BY 4.0
url: https://zenodo.org/api/records/7006575/files/VBL-VA001.zip/content
archive:
  name: VBL-VA001.zip
  bytes: 3795269043
  checksum: md5:dab0c94b205c88551b9ac54a2754d432
  # The folder gives the label. The set holds some files twice.
  members: 'VBL-VA001/(?P<label>\w+)/(?!.* - Copy)(?P<file>\w[\w .()-]*\.csv)'
  # normal_001-3_Ch08… is in the group normal-3, and normal_001_Ch08… in normal-1.
  group: '(?P<series>.+?)_\d+(-(?P<run>\d+))?_Ch'
  columns: {sample_rate_hz: 20000, unit: g, rpm: 2964}
