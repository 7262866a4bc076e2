"""Kernels that build component trees and pass over them."""
