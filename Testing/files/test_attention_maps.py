"""The attention maps are written, refused and replaced by the rules of the other results."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io import check_output_folder, read_volume, write_results
from files.registration import registration


def with_maps(*scales):
    inputs, result = registration(labels=False)
    grid, random = inputs.fixed.grid, np.random.default_rng(0)
    return inputs, replace(result, attention={it: Volume(random.random(grid.shape, np.float32), grid) for it in scales})


def maps_in(folder):
    return {path.name for path in folder.glob("attention*")}


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz"])
def test_each_map_is_a_file_on_the_fixed_grid(tmp_path, suffix):
    inputs, result = with_maps("8 mm", "1.5 mm")
    write_results(tmp_path, inputs, result, image_format=suffix)
    for name, scale in (("attention_8mm", "8 mm"), ("attention_1.5mm", "1.5 mm")):
        path = tmp_path / f"{name}.{suffix}"
        np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(str(path))), result.attention[scale].array)
        np.testing.assert_allclose(read_volume(path).grid.ijk_to_ras, inputs.fixed.grid.ijk_to_ras, atol=1e-4)


def test_overwrite_leaves_no_map_of_the_earlier_run_and_spares_the_users(tmp_path):
    write_results(tmp_path, *with_maps("8 mm", "1.5 mm"))
    (tmp_path / "attention_3mm.nrrd").write_text("mine")
    write_results(tmp_path, *with_maps("8 mm", "2 mm"), overwrite=True, image_format="nii.gz")
    assert maps_in(tmp_path) == {"attention_8mm.nii.gz", "attention_2mm.nii.gz", "attention_3mm.nrrd"}
    write_results(tmp_path, *with_maps(), overwrite=True)
    assert maps_in(tmp_path) == {"attention_3mm.nrrd"}
    assert (tmp_path / "attention_3mm.nrrd").read_text() == "mine"


def test_a_file_with_the_name_of_a_map_is_refused_before_the_work_only_if_maps_are_asked_for(tmp_path):
    (mine := tmp_path / "attention_1.5mm.nrrd").write_text("mine")
    check_output_folder(tmp_path, False, [mine])
    with pytest.raises(InputError, match=r"already holds results \(attention_1\.5mm\.nrrd\)"):
        check_output_folder(tmp_path, False, attention=True)
    with pytest.raises(InputError, match="this input could be replaced"):
        check_output_folder(tmp_path, True, [mine], attention=True)
    with pytest.raises(InputError, match="this is a file"):
        check_output_folder(mine, True, attention=True)
