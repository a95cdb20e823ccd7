"""What made a result, as every output with room for it records it."""

from typing import TYPE_CHECKING, Any

from ..product import PRODUCT, __version__

if TYPE_CHECKING:
    from ..results.result import Result


def provenance(result: "Result") -> dict[str, Any]:
    return {
        "software": PRODUCT,
        "version": __version__,
        "model": result.model.fingerprint,
        "prior": result.model.prior,
        "networks": sorted(result.networks),
        "notes": list(result.notes),
        "settings": result.settings.to_dict(),
    }
