"""The evidence for or against deploying a pruned model."""
