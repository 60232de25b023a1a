"""What runs in a worker process."""

from __future__ import annotations

from dataclasses import replace

from attgan.batch.measures import log_jacobian, structure_volumes, volume_change
from attgan.batch.task import Task
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io.batch_folder import add_record
from attgan.io.inputs import read_inputs
from attgan.io.results import PAGE, write_results
from attgan.io.volumes import read_structures
from attgan.process import give_back_memory
from attgan.settings import Settings


def device_for(settings: Settings) -> str:
    """Refuses a device or a model that would fail every pair."""
    from attgan.devices import choose_device
    from attgan.methods.gan.stage import model_for

    device = choose_device(settings.device)
    if settings.model:
        model_for(settings, choose_device("cpu"))
    return device.type


def register_pair(task: Task) -> None:
    def go_on(stage: str = "", share: float = 0) -> None:
        if not task.staging.is_dir():
            raise InputError("the worker cannot see the output folder; every machine needs it under the same path")

    go_on()
    request, given = task.request, read_inputs(task.files)
    layers = {role: read_structures(path) for role, path in task.files.items() if role.endswith("_labels")}
    if request.fingerprint(task.files) != task.fingerprint:
        raise InputError("an input changed after the batch began, or the worker has another version of attgan")
    from attgan.pipeline import register

    # Fixed labels alone score nothing, but here they have volumes to give.
    inputs = given if given.moving_labels else replace(given, fixed_labels=None)
    result = register(inputs, request.settings, go_on)
    extras: dict[str, Volume | bytes] = {}
    if request.page:
        from attgan.tasks import review_result

        extras[PAGE] = review_result(inputs, result, go_on).page.encode()
    if request.log_jacobian_on:
        extras[request.log_jacobian_file] = log_jacobian(inputs, result, request.log_jacobian_on)
    record = {
        "fingerprint": task.fingerprint,
        **volume_change(inputs, result),
        "volumes": structure_volumes(given, result, layers),
    }
    give_back_memory()  # for the other workers, and for the system to write the files with
    go_on()
    formats = {"image_format": request.image_format, "transform_format": request.transform_format}
    write_results(task.staging, inputs, result, overwrite=False, extras=extras, sources=(), **formats)
    add_record(task.staging, record)
