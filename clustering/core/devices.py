"""The list of compute devices, in a form that does not need torch."""

from dataclasses import dataclass

from clustering.exceptions import InputError, make_unknown_name_error


@dataclass(frozen=True)
class DeviceList:
    """The devices that torch can use.

    Attributes:
        descriptions: Description by torch device name, fastest device first.
        advice: Why an NVIDIA GPU that is present cannot be used, and the fix.
    """

    descriptions: dict[str, str]
    advice: str | None = None

    def resolve(self, requested_device: str) -> str:
        """Return the torch device name to use. "auto" is CUDA, then MPS, then the CPU."""
        if requested_device == "auto":
            return next(iter(self.descriptions))
        device = "cuda" if requested_device == "cuda:0" else requested_device
        if device in self.descriptions:
            return device
        device_type = requested_device.partition(":")[0]
        if device_type in ("cuda", "mps"):
            fix = self.advice or f"choose from auto, {', '.join(self.descriptions)}."
            raise InputError(f"The device '{requested_device}' is not available here; {fix}")
        raise make_unknown_name_error("device", requested_device, ["auto", *self.descriptions])
