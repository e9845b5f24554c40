# The LLVM to build against: 19 or 22.
LLVM ?= 19
CARGO ?= cargo
# Arguments for `make run`, such as ARGS=matmul.
ARGS ?=

TARGET := $(or $(CARGO_TARGET_DIR),target)
FEATURES := --locked --no-default-features --features llvm$(LLVM)
SETUP := LLVM=$(LLVM) CARGO=$(CARGO) scripts/setup

.PHONY: run build test deb

run: build
	@$(TARGET)/release/scopex $(ARGS)

build:
	@$(SETUP)
	$(CARGO) build --release $(FEATURES)

test:
	@$(SETUP) gdb
	$(CARGO) test $(FEATURES)

deb: build
	@$(SETUP) dpkg-dev
	LLVM=$(LLVM) packaging/build-deb $(TARGET)/release/scopex $(TARGET)/debian
