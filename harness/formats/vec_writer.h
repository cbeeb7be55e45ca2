#ifndef HARNESS_FORMATS_VEC_WRITER_H
#define HARNESS_FORMATS_VEC_WRITER_H

#include <stdio.h>

#include "harness/formats/vector_case.h"

/* Writes plain jobs of one operation as a [Batch] of a .vec file. */
void vec_write_batch(FILE *stream, const struct vector_case *const *cases, size_t count);

#endif
