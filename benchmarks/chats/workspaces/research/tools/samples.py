"""The freezer inventory and bench calculations."""

import json

from agentkit import AgentkitError, context, tool


def _load_samples() -> dict[str, dict]:
    return json.loads((context().workspace / ".state/samples.json").read_text())


def _save_samples(samples: dict[str, dict]) -> None:
    (context().workspace / ".state/samples.json").write_text(json.dumps(samples, indent=2))


def _get_sample(samples: dict[str, dict], sample_id: str) -> dict:
    if sample_id.upper() not in samples:
        raise AgentkitError(f"Unknown sample_id {sample_id!r}. The format is S-101.")
    return samples[sample_id.upper()]


@tool(effect="read")
def locate_sample(sample_id: str) -> dict:
    """Get a sample's freezer, shelf, owner and remaining volume."""
    return _get_sample(_load_samples(), sample_id)


@tool
def relocate_sample(sample_id: str, freezer: str, shelf: int) -> str:
    """Record that a sample has moved to another freezer (A, B or C) and shelf."""
    if freezer.upper() not in ("A", "B", "C"):
        raise AgentkitError(f"freezer must be A, B or C, not {freezer!r}.")
    samples = _load_samples()
    _get_sample(samples, sample_id).update(freezer=freezer.upper(), shelf=shelf)
    _save_samples(samples)
    return f"{sample_id} is in freezer {freezer}, shelf {shelf}."


@tool
def record_sample_use(sample_id: str, volume_ul: int) -> str:
    """Subtract a used volume, in microlitres, from a sample."""
    samples = _load_samples()
    sample = _get_sample(samples, sample_id)
    if not 0 < volume_ul <= sample["volume_ul"]:
        raise AgentkitError(f"volume_ul must be between 1 and {sample['volume_ul']}.")
    sample["volume_ul"] -= volume_ul
    _save_samples(samples)
    return f"{sample_id} has {sample['volume_ul']} ul left."


@tool(effect="read")
def calculate_dilution(stock_mm: float, target_mm: float, final_volume_ml: float) -> dict:
    """Calculate the stock and water volumes for a dilution. Concentrations are in mM."""
    stock_ml = round(target_mm * final_volume_ml / stock_mm, 3)
    return {"stock_ml": stock_ml, "water_ml": round(final_volume_ml - stock_ml, 3)}
