"""Typed tree to LLVM IR."""
