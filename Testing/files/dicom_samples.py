"""Generated cine DICOM files: oblique, with oblong pixels, and a heart rate of its own in each slice."""

import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from scipy.spatial.transform import Rotation

ALONG_ROW, DOWN, NORMAL = Rotation.from_rotvec([0.4, -0.9, 0.3]).as_matrix().T
FRAMES = np.random.default_rng(0).integers(0, 999, (4, 3, 6, 5)).astype(np.uint16)
PERIODS = (100, 250, 170)  # So unlike that sorting all images by time would mix the phases up.


def text(numbers):
    return [f"{number:.6f}" for number in numbers]


def position(height):
    return text(np.array([20, -30, 7]) + height * NORMAL)


def dataset(**tags):
    data = Dataset()
    data.update({tag: value for tag, value in tags.items() if value is not None})
    return data


def image(phase, k, frames=FRAMES, bits=16, **changes):
    tags = {
        "SOPClassUID": pydicom.uid.MRImageStorage,
        "SOPInstanceUID": pydicom.uid.generate_uid(),
        "Modality": "MR",
        "PatientName": "Secret^Name",
        "PatientID": "SECRET-ID",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": f"1.2.3.{changes.get('SeriesNumber', 7)}",
        "SeriesNumber": 7,
        "ImagePositionPatient": position(9 * k),
        "ImageOrientationPatient": text([*ALONG_ROW, *DOWN]),
        "PixelSpacing": [1.5, 1.25],
        "SliceThickness": 7,
        "SpacingBetweenSlices": 9,
        "TriggerTime": PERIODS[k % 3] * phase,
    }
    data = dataset(**tags | changes)
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    data.set_pixel_data(frames[phase, k], "MONOCHROME2", bits)
    return data


def save(data, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def save_cine(folder, changes=lambda phase, k: {}, name="{n:02}.dcm", frames=FRAMES):
    """The files of each phase and slice. Their names are in no useful order."""
    numbers = np.random.default_rng(1).permutation(len(frames) * frames.shape[1]).reshape(frames.shape[:2])
    return {
        (phase, k): save(image(phase, k, frames, **changes(phase, k)), folder / name.format(n=n, k=k))
        for (phase, k), n in np.ndenumerate(numbers)
    }


def save_volume(folder, array=FRAMES[0], changes=lambda k: {}, name="IM{n}", bits=16):
    """The file of each slice of a CT. Their names run against their positions."""
    tags = {"SOPClassUID": pydicom.uid.CTImageStorage, "Modality": "CT", "TriggerTime": None}
    return [
        save(image(0, k, array[None], bits, **tags | changes(k)), folder / name.format(n=len(array) - k))
        for k in range(len(array))
    ]


def enhanced(k):
    """All phases of one slice, last first."""
    moved = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "TriggerTime")
    data = image(0, k, SOPClassUID=pydicom.uid.EnhancedMRImageStorage, **dict.fromkeys(moved))
    data.set_pixel_data(FRAMES[::-1, k].copy(), "MONOCHROME2", 16)
    data.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=text([*ALONG_ROW, *DOWN]))],
            PixelMeasuresSequence=[dataset(PixelSpacing=[1.5, 1.25])],
        )
    ]
    data.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=position(9 * k))],
            CardiacSynchronizationSequence=[dataset(NominalCardiacTriggerDelayTime=PERIODS[k] * phase)],
        )
        for phase in reversed(range(len(FRAMES)))
    ]
    return data
