"""AlexNet with weight normalization, trained on its density peaks (Hou, Yang, Zhang and Li)."""
