cat "$TEST_DATA/manifest/test1.csv"
