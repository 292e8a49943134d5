"""The parts of ask-kubelet."""
