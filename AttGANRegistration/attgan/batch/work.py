"""What runs in a worker process."""

from __future__ import annotations

from attgan.batch.folder import add_record
from attgan.batch.measures import log_jacobian, normalised, structure_volumes, volume_change, without_affine
from attgan.batch.task import THUMBNAIL, Task
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io.results.pair import write_results
from attgan.report.cohort_page import thumbnail
from attgan.settings import Settings
from attgan.system.process import give_back_memory
from attgan.workflows import named, read_with_layers, report_files


def device_for(settings: Settings) -> str:
    """Refuses a device or a model that would fail every pair."""
    from attgan.kernels.devices import choose_device
    from attgan.methods.gan.loading import model_for

    device = choose_device(settings.device)
    if settings.model:
        model_for(settings, choose_device("cpu"))
    return device.type


def register_pair(task: Task) -> None:
    def go_on(stage: str = "", share: float = 0) -> None:
        if not task.staging.is_dir():
            raise InputError("the worker cannot see the output folder; every machine needs it under the same path")

    go_on()
    request, (inputs, layers) = task.request, read_with_layers(task.files)
    if request.fingerprint(task.files) != task.fingerprint:
        raise InputError("an input changed after the batch began, or the worker has another version of attgan")
    from attgan.pipeline import register

    inputs = named(inputs, task.label_names)
    result = register(inputs, request.settings, go_on)
    extras: dict[str, Volume | bytes] = {}
    if request.page:
        extras.update(report_files(inputs, layers, task.files, result, request.reporting, go_on))
    if request.log_jacobian_on:
        extras[request.log_jacobian_file] = whole = log_jacobian(inputs, result, request.log_jacobian_on)
        extras[request.nonlinear_file] = without_affine(whole, result, request.log_jacobian_on)
    if request.shown_on:
        subject = normalised(inputs, result, request.shown_on)
        extras[THUMBNAIL] = thumbnail(getattr(inputs, request.shown_on), subject)
        if request.shown_on == "moving":
            extras[request.normalised_file] = subject
    record = {
        "fingerprint": task.fingerprint,
        **volume_change(inputs, result),
        "volumes": structure_volumes(inputs, result, layers),
    }
    give_back_memory()  # for the other workers, and for the system to write the files with
    go_on()
    formats = {"image_format": request.image_format, "transform_format": request.transform_format}
    write_results(task.staging, inputs, result, overwrite=False, extras=extras, sources=(), **formats)
    add_record(task.staging, record)
