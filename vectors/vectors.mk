# The set that `cipherbed check` runs by default: links to our own vectors, and to the published
# ones for our operations in the cryptography-vectors package.

PIP_BUILD += cryptography-vectors==50.0.2
MYPY_PATHS += vectors/generator

BUNDLE := $(BUILD)/share/cipherbed/vectors
PUBLISHED := $(firstword $(wildcard $(VENV)/lib/python*/site-packages/cryptography_vectors))
BUNDLED_FILES := $(wildcard vectors/*.vec $(if $(PUBLISHED),$(addprefix $(PUBLISHED)/, \
    ciphers/AES/ECB/*.rsp ciphers/AES/CBC/*.rsp ciphers/AES/CTR/*.txt ciphers/AES/GCM/*.rsp \
    hashes/SHA1/SHA1*.rsp $(foreach bits,256 384 512,hashes/SHA2/SHA$(bits)[A-Z]*.rsp \
    HMAC/rfc-4231-sha$(bits).txt) HMAC/rfc-2202-sha1.txt \
    asymmetric/RSA/FIPS_186-2/Sig???15_* asymmetric/RSA/SigVer15EMTest.txt \
    asymmetric/RSA/pkcs1v15*-vectors.txt asymmetric/X25519/rfc7748.txt \
    $(addprefix asymmetric/ECDSA/FIPS_186-3/,KeyPair.rsp PKV.rsp SigGen.txt SigVer.rsp) \
    asymmetric/ECDH/*ZZOnly*.fax asymmetric/MLKEM/kat_MLKEM_768.rsp)))

# Only a file's name could tell this one's algorithm.
CHACHA_FILE := $(wildcard $(PUBLISHED)/ciphers/ChaCha20Poly1305/openssl.txt)

TARGETS += $(BUNDLE).list
$(BUNDLE).list: FORCE
	@mkdir -p $(@D) && printf '%s\n' $(abspath $(BUNDLED_FILES) $(CHACHA_FILE)) >$@.new && \
	if [ -d $(BUNDLE) ] && cmp -s $@.new $@; then rm $@.new; else \
	    rm -rf $(BUNDLE) && mkdir $(BUNDLE) && ln -srt $(BUNDLE) $(BUNDLED_FILES) && \
	    $(if $(CHACHA_FILE),ln -sr $(CHACHA_FILE) $(BUNDLE)/chacha20-poly1305.txt &&) mv $@.new $@; fi
	$(if $(PUBLISHED),,@echo "cryptography-vectors is missing, so check lacks NIST's vectors." \
	    "Fix: make setup" >&2)

.PHONY: vectors
vectors: setup-test ## rewrite vectors/*.vec from their generator
	$(VENV)/bin/python -m vectors.generator vectors
