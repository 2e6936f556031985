"""Sentence encoders: finding an ONNX model, and turning texts into its vectors."""
