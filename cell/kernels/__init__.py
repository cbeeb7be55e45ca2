"""The SPU programs, written in the notation of `spuasm`."""
