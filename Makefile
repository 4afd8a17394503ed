# Each target installs what it needs. Rust comes from rustup; the Python targets also need micromamba.

# The real pictures that docs/training.md lists. Without them, their tests are left out.
DATA ?= ../shared/data

TRAINER := $(CURDIR)/target/trainer
PEERS := $(CURDIR)/target/peers
LAYERGUARD := target/release/layerguard
TEST := LAYERGUARD_DATA=$(abspath $(DATA)) cargo test --release --locked
CONDA := micromamba create -y -q --override-channels -c conda-forge
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: build demo test test-trainer test-install lint bench libclang chromium

build: libclang
	cargo build --release --locked

demo: build
	$(LAYERGUARD) demo

test: libclang chromium
	$(TEST)
ifneq ($(wildcard $(DATA)/slm280-overhang),)
	$(TEST) --test product real_builds -- --ignored --nocapture
else
	@echo "No real pictures in $(DATA): their tests were left out."
endif

test-trainer: build $(TRAINER)/ready
	cd models/train && LAYERGUARD=$(abspath $(LAYERGUARD)) $(TRAINER)/bin/pytest -q

test-install: libclang
	tests/install.sh

lint: libclang $(TRAINER)/ready
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	$(TRAINER)/bin/shellcheck .ci/run systemd/debian/* tests/*.sh tests/rig/*.sh
	$(TRAINER)/bin/ruff check .
	$(TRAINER)/bin/ruff format --check models tests
	cd models/train && $(TRAINER)/bin/mypy trainer ../../tests/peers

# The speed figures in docs/figures.md.
bench: build $(PEERS)/ready
	$(PEERS)/bin/python tests/peers/nets.py $(LAYERGUARD) models
	$(PEERS)/bin/python tests/peers/layer.py $(LAYERGUARD) models
	$(PEERS)/bin/python tests/peers/commands.py $(LAYERGUARD)
	$(TEST) --lib timing -- --ignored --nocapture
	cargo build --release --locked --examples
	$(TEST) --test product --test cabinet timing -- --ignored --nocapture --test-threads 1

# `models`, `eval` and `fine-tune`.
include models/train/recipes.mk

# `cross`, `deb` and `rig`.
include board/ship.mk

# The v4l crate generates its bindings with it.
libclang:
	@[ -n "$$LIBCLANG_PATH" ] || ls /usr/lib/llvm-*/lib/libclang.so /usr/lib*/libclang.so 2>/dev/null | grep -q . || \
		{ $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends libclang-dev; }

# The report is tested in it.
chromium:
	@command -v chromium >/dev/null || \
		{ $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends chromium fonts-dejavu-core; }

$(TRAINER)/ready: models/train/packages.txt
	rm -rf $(TRAINER)
	$(CONDA) -p $(TRAINER) -f $<
	touch $@

$(PEERS)/ready: tests/peers/requirements.txt
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install -q --no-deps -r $<
	touch $@
