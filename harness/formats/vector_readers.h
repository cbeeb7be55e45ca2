/* One reader for each kind of vector file. Each adds cases to the set until the end of the text; a
 * failure costs one case. vector_file.c chooses among them. */
#ifndef HARNESS_FORMATS_VECTOR_READERS_H
#define HARNESS_FORMATS_VECTOR_READERS_H

#include "harness/formats/cavp_records.h"

#define BY_ITS_FIELDS "another algorithm, by its fields"

/* These two start after records_read_header. */
void cavp_read(struct record_reader *reader);
void vec_read(struct record_reader *reader);

/* RSA Laboratories' layout: a comment such as "# Modulus:", then lines of hex. */
bool rsa_labs_recognise(const char *text);
void rsa_labs_read(struct record_reader *reader);

/* The test files of OpenSSL, BoringSSL and Botan. A case that could run either way encrypts, unless
 * `ops` has only the decryption. */
bool stanzas_recognise(const char *text);
void stanzas_read(struct record_reader *reader, const cb_op *ops, size_t op_count);

#endif
