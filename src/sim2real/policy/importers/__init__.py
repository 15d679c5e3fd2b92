"""Turning another tool's export into one ONNX file with a contract inside."""
