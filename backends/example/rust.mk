# The Rust example, which is built for the tests and linted where there is a cargo new enough for it.

RUST_EXAMPLE := backends/example/rust
OLDEST_RUST := $(shell sed -n 's/^rust-version = "1\.\(.*\)"/\1/p' $(RUST_EXAMPLE)/Cargo.toml)
HAS_CARGO := $(shell cargo --version 2>/dev/null | awk -F '[ .]' '$$3 >= $(OLDEST_RUST)')

ifneq ($(HAS_CARGO),)
APT_TEST += libclang-dev # for bindgen
TEST_TARGETS += $(if $(SANITIZE),,$(BUILD)/tests/example-rust.so)
LINT_TARGETS += lint-rust
endif

# One profile for both, so that bindgen is compiled once.
CARGO = MAKEFLAGS= CIPHERBED_INCLUDE=$(call quote,$(abspath harness/include)) \
    CARGO_TARGET_DIR=$(call quote,$(abspath $(BUILD))/rust) cargo
CARGO_FLAGS := --manifest-path $(RUST_EXAMPLE)/Cargo.toml --locked --release --quiet

$(BUILD)/tests/example-rust.so: $(wildcard $(addprefix $(RUST_EXAMPLE)/,Cargo.* *.rs src/*.rs) \
    harness/include/cipherbed/*.h)
	$(call step,CARGO,$@) $(CARGO) build $(CARGO_FLAGS) && cp $(BUILD)/rust/release/libmine.so $@

lint-rust:
	@$(CARGO) fmt --manifest-path $(RUST_EXAMPLE)/Cargo.toml --check
	@$(CARGO) clippy $(CARGO_FLAGS) -- -D warnings
