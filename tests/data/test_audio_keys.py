import shutil


def keys(files, path, **settings):
    return files.select(path, **settings).audio_keys()


def test_a_key_follows_the_audio_and_nothing_else(files):
    files.audio("set/a.wav", 1)
    files.audio("set/b.wav", 2)
    files.write("set/m.csv", "path,text\na.wav,x\nb.wav,y\n")
    a, b = keys(files, "set/m.csv")
    shutil.copytree(files.root / "set", files.root / "moved", copy_function=shutil.copy)
    (files.root / "moved/a.wav").rename(files.root / "moved/renamed.wav")
    files.audio("moved/c.wav", 3)
    files.write("moved/m.csv", "id,path,text,speaker\n1,c.wav,z,s\n2,b.wav,corrected,s\n3,renamed.wav,x,s\n")
    assert a != b and keys(files, "moved/m.csv")[1:] == [b, a]
    files.audio("set/b.wav", 2.5)
    assert [key in (a, b) for key in keys(files, "set/m.csv")] == [True, False]


def test_each_part_of_a_file_has_its_own_key(files):
    files.audio("a.wav", 3)
    files.write("m.csv", "path,text,offset,duration\na.wav,x,0,1\na.wav,x,1,1\na.wav,x,0,2\na.wav,y,0,1\n")
    found = keys(files, "m.csv")
    assert len(set(found)) == 3 and found[0] == found[3]


def test_a_corrected_reference_in_parquet_keeps_every_key(files):
    rows = files.rows(9)
    before = keys(files, files.hub("set", {("a", "test"): rows}))
    rows[1]["text"] = "corrected"
    assert keys(files, files.hub("set", {("a", "test"): rows[1:]})) == before[1:]
    assert len(set(before)) == 9
