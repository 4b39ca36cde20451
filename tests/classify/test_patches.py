import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stainqc import UsageError
from stainqc_plugins.classify.patches.labelled import LabelledPatches, Patch
from stainqc_plugins.classify.patches.source import read_patches
from stainqc_plugins.classify.patches.split import split_by_slide
from stainqc_plugins.classify.patches.store import decode_patches
from support.patches import write_patches

PLAIN = "file,label,centre,slide\nin/a.png,tumour,Zürich,s1\nin/b.png,stroma,Oslo,\n"
EXPECTED = [("a.png", "tumour", "Zürich", "s1"), ("b.png", "stroma", "Oslo", "")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "in").mkdir()
    for name in "abc":
        Image.new("RGB", (16, 16)).save(folder / "in" / f"{name}.png")
    return folder


def listed(source, **options):
    patches = read_patches(source, **options).patches
    return [(patch.file.name, patch.label, patch.centre, patch.slide) for patch in patches]


def from_text(folder, text, saved_as="utf-8", **options):
    (folder / "labels.csv").write_bytes(text.encode(saved_as))
    return listed(folder / "labels.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        "Patches, March;;;\n;;;\n" + PLAIN.replace(",", ";") + ";;;\n\n",
        PLAIN.replace("file,label,centre,slide", "File Name,Class,Center,slide_id"),
        PLAIN.replace("/", "\\"),
        PLAIN.replace("Oslo,", "Oslo,NA"),
        PLAIN.replace("Oslo,", "Oslo"),
        'note,slide,centre,label,file,\n"x\ny",,Oslo,stroma,in/b.png,\n,s1,Zürich,tumour,in/a.png,',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(folder, text):
    assert from_text(folder, text) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(folder, encoding):
    with pytest.raises(UsageError, match="--encoding"):
        from_text(folder, PLAIN, encoding)
    assert from_text(folder, PLAIN, encoding, encoding=encoding) == EXPECTED


def test_columns_can_be_named(folder):
    text = PLAIN.replace("label", "Diagnose")
    assert from_text(folder, text, label="diagnose") == EXPECTED
    with pytest.raises(UsageError, match="no slide column"):
        from_text(folder, PLAIN, slide="Objektträger")


@pytest.mark.parametrize(("usual", "odd"), [("tumour", "Tumour"), ("1", "1.0")])
def test_two_spellings_are_one_class(folder, usual, odd):
    text = f"file,label\nin/a.png,{usual}\nin/b.png,{odd}\nin/c.png,other\n"
    assert len({label for _, label, *_ in from_text(folder, text)}) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("file,label\n", "there are no patches"),
        (PLAIN.replace("label", "kind"), "no label column: line 1 has 'file, kind, centre, slide'"),
        (PLAIN.replace("centre", "Label"), "two label columns"),
        (PLAIN.replace("stroma", ""), "line 3: the label is empty"),
        (PLAIN.replace("stroma", "#N/A"), "line 3: the label is #N/A"),
        (PLAIN.replace("Oslo", ""), "line 3: the centre is empty"),
        (PLAIN.replace("b.png", "z.png"), "line 3: there is no file .*z.png"),
        (PLAIN.replace("b.png", "z" * 5000), "line 3: there is no file"),
        (PLAIN.replace("b.png", "a.png"), "line 3: in/a.png is on line 2 too"),
        (PLAIN.replace("tumour", "tumour, invasive"), "line 2: there are more cells than headings"),
        (PLAIN.replace(",s1", ',"s1'), "quote"),
        (PLAIN.replace("stroma", "tumour"), "all are labelled tumour"),
    ],
)
def test_a_faulty_table_gets_its_cause(folder, text, message):
    with pytest.raises(UsageError, match=message):
        from_text(folder, text)


def test_a_workbook_is_to_be_saved_as_csv(folder):
    (folder / "labels.xlsx").write_bytes(b"PK\x03\x04")
    with pytest.raises(UsageError, match="Save the sheet as CSV"):
        read_patches(folder / "labels.xlsx")


@given(label=st.text('xé ,;"|\t', max_size=8), separator=st.sampled_from(",;\t"))
def test_any_quoted_label_comes_back(folder, label, separator):
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [("file", "label"), ("in/a.png", f"<{label}>"), ("in/b.png", "other")]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert listed(folder / "labels.csv")[0][1] == f"<{label}>"


def test_folders_list_what_the_table_lists(tmp_path):
    table = write_patches(tmp_path, ["north", "south"])
    (tmp_path / "north/north-0/stroma/._0.png").write_bytes(b"left by macOS")
    assert listed(tmp_path) == listed(table)
    assert listed(tmp_path / "north/north-1")[0] == ("0.png", "stroma", "", "")
    Image.new("RGB", (16, 16)).save(tmp_path / "south/stray.png")
    with pytest.raises(UsageError, match=r"stray\.png lie at different depths"):
        read_patches(tmp_path)


def test_patches_are_cropped_and_flattened_and_odd_ones_are_named(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    Image.new("RGBA", (16, 16)).save(tmp_path / "b.png")
    patches = LabelledPatches([Patch(tmp_path / f"{name}.png", name) for name in "ab"])
    stored = decode_patches(patches, tmp_path / "store.npy", crop=16)
    assert np.array_equal(stored[0], pixels[2:18, 4:20])
    assert (stored[1] == 255).all()
    with pytest.raises(UsageError, match=r"a\.png is 24 × 20 pixels"):
        decode_patches(patches, tmp_path / "store.npy")
    (tmp_path / "b.png").write_bytes(b"not a picture")
    with pytest.raises(UsageError, match=r"b\.png cannot be read"):
        decode_patches(patches, tmp_path / "store.npy", crop=16)


def on_slides(folder, counts):
    return LabelledPatches(
        [
            Patch(folder / f"{slide}-{label}-{number}", str(label), slide=f"s{slide}")
            for slide, by_label in enumerate(counts)
            for label, count in enumerate(by_label)
            for number in range(count)
        ]
    )


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=2, max_size=12))
def test_no_slide_is_on_both_sides_of_a_split(folder, counts):
    patches = on_slides(folder, counts)
    split = split_by_slide(patches, np.arange(len(patches)), seed=0)
    sides = (split.training, split.validation)
    assert sorted(np.concatenate(sides)) == list(range(len(patches)))
    assert not set.intersection(*({patches.patches[i].slide for i in side} for side in sides))
    assert all(set(patches.labels[side]) == {0, 1} for side in sides)


def test_a_quarter_of_each_class_is_held_out(folder):
    patches = on_slides(folder, [(10, 0)] * 8 + [(0, 2)] * 4)
    split = split_by_slide(patches, np.arange(len(patches)), seed=0)
    assert np.bincount(patches.labels[split.validation]).tolist() == [20, 2]
    with pytest.raises(UsageError, match="patches labelled 1, but the patches to train on have 1"):
        split_by_slide(on_slides(folder, [(3, 0), (3, 3)]), np.arange(9), seed=0)
