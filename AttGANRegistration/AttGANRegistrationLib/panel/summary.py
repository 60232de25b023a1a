"""The panel's words for a result and for a run that gave none."""

from __future__ import annotations

from typing import Any

from attgan.errors import Cancelled, InputError


def sentence(message: object) -> str:
    """The engine's messages are clauses."""
    text = str(message).strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def describe_report(report: dict[str, Any]) -> str:
    quality = report["quality"]
    folds = f"{quality['folded_cells']:,} folded cells" if quality["folded_cells"] else "none"
    lines = [
        *(f"Warning: {warning}" for warning in report["warnings"]),
        f"Local correlation: {quality['correlation_before']:.2f} before, {quality['correlation_after']:.2f} after",
        f"Folds: {folds}",
        f"Jacobian: {quality['jacobian_min']:.2f} to {quality['jacobian_max']:.2f}",
        f"Inverse error: {quality['inverse_error_mm']:.3f} mm",
        f"Time: {report['seconds']['total']:.1f} s on {report['device']}",
    ]
    return "\n".join(lines)


def describe_error(error: Exception) -> str:
    if isinstance(error, Cancelled):
        return f"Cancelled: {error}." if str(error) else "Cancelled."
    if isinstance(error, InputError):
        return f"Cannot register: {str(error).rstrip('.')}."
    return f"Failed: {str(error).rstrip('.')}. Details are under View > Error Log."
