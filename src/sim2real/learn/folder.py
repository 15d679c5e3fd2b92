"""The files in the folder of a training."""

POLICY, CHECKPOINT, TENSORBOARD = "policy.onnx", "checkpoint.pt", "tensorboard"
