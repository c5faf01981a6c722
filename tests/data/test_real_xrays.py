"""Real files, through the command that a user types. These need CAPSLIB_TEST_DATA."""

import zipfile

import numpy as np
import pydicom
from PIL import Image
from synthetic_files import patients_are_apart, placement, run_prepare

from capslib import data


def counts(dataset):
    return [np.bincount(split.labels).tolist() for split in dataset.splits.values()]


def test_gwcmc_is_the_split_that_the_reference_results_used(gwcmc):
    assert gwcmc.title == "GWCMC from a 224 px copy"
    assert counts(gwcmc) == [[1214, 3494], [135, 389], [234, 390]]
    assert patients_are_apart(gwcmc)
    pictures = [{image.tobytes() for image in split.images} for split in gwcmc.splits.values()]
    assert sum(map(len, pictures)) == len(set.union(*pictures)) == 5856 - 32
    assert gwcmc.fingerprint() == "1d9c5c1c0517f554"


def test_mendeley(real_data):
    assert run_prepare("mendeley", "--from", real_data / "gwcmc-224.zip").exit_code == 0
    mendeley = data.load("mendeley")
    assert counts(mendeley) == [[1107, 2991], [238, 641], [238, 641]]
    assert patients_are_apart(mendeley)
    assert mendeley.origins == {"kermany": "resplit"}


def test_originals_match_a_full_decode_and_the_reduced_copy(real_data, gwcmc):
    source = real_data / "gwcmc-originals.zip"
    assert "GWCMC (30-image subset)," in run_prepare("gwcmc", "--from", source).stdout
    copies = {
        name: image
        for split in gwcmc.splits.values()
        for name, image in zip(split.names, split.images, strict=True)
    }
    names, images, problems = data.read_images(source, 48)
    assert (len(names), problems) == (30, [])
    with zipfile.ZipFile(source) as archive:
        for name, image in zip(names, images.astype(float), strict=True):
            full = Image.open(archive.open(name.partition(".zip/")[2])).convert("L")
            assert np.abs(image[..., 0] - np.asarray(full.resize((48, 48)))).mean() < 0.4
            assert np.abs(image - copies[name.rpartition("/")[2]]).mean() < 1


def test_rsna(real_data):
    result = run_prepare("rsna", "--from", real_data / "rsna-160.zip")
    assert "RSNA (800-image subset) from a 160 px copy" in result.stdout
    assert "25,884 of 26,684 labelled images are absent" in result.stderr
    rsna = data.load("rsna")
    assert np.sum(counts(rsna), axis=0).tolist() == [243 + 298, 259]
    assert set(rsna.train.meta["view"]) == {"AP", "PA"}
    assert rsna.train.meta["age"].notna().all()


def test_full_size_dicoms_match_a_full_decode(real_data):
    source = real_data / "rsna-originals.zip"
    names, images, problems = data.read_images(source, 48)
    assert (len(names), problems) == (8, [])
    with zipfile.ZipFile(source) as archive:
        for name, image in zip(names, images.astype(float), strict=True):
            full = pydicom.dcmread(archive.open(name.partition(".zip/")[2])).pixel_array
            expected = np.asarray(Image.fromarray(full).resize((48, 48)))
            assert np.abs(image[..., 0] - expected).mean() < 0.4


def test_pneumoniamnist(real_data):
    source = real_data / "pneumoniamnist-excerpt.npz"
    assert run_prepare("pneumoniamnist", "--from", source).exit_code == 0
    assert len(placement(data.load("pneumoniamnist"))) == 300
