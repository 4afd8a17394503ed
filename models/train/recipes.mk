# Training and evaluation, for the top Makefile. Finished steps are kept in LAB: delete it to do them again.

LAB ?= target/lab
SEED ?= 1
# Divides every count of tiles and steps, to try the recipes out.
QUICKER ?= 1
# Of the first simulated build that `eval` and `campaign` watch. Nothing is tuned on these: give another while working.
BUILDS_SEED ?= 970000

# Without these, glibc hands each large tensor back to the kernel, which doubles the time.
PYTHON := MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000 PYTHONPATH=models/train $(TRAINER)/bin/python
count = $$(( ($(1) + $(QUICKER) - 1) / $(QUICKER) ))
real = $(if $(strip $(1)),--data "$(DATA)" --labels $(1))

# Real powder to draw on. The SLM 280 is left out, so that its parts are seen only under their own splits.
powder := $(filter-out %/slm280.json,$(wildcard models/labels/defects/*.json))
test_squares := $(addprefix models/labels/test/,concept-m2.json eos-torino.json pblm.json slm280.json)
test_parts := models/labels/test/slm280-parts.json models/labels/deformation/slm280.json

# The published masks of faint hopping teach a net to see it in clean powder, so the shipped one is spared them.
labels.smallnet := $(wildcard models/labels/defects/*.json) $(filter-out %/eos-torino.json,$(test_squares))
labels.smallnet-tested := $(wildcard models/labels/defects/*.json) $(test_squares)
labels.segmenter := $(wildcard models/labels/parts/*.json) $(powder)
labels.deformation := models/labels/deformation/slm280.json $(powder)
labels.early-onset := $(labels.deformation)
tiles.smallnet := 8000
tiles.smallnet-tested := 3000
tiles.segmenter := 1600
tiles.deformation := 2500
tiles.early-onset := 400

# A base net never sees the splits that match. Each fold then fine-tunes it on all of them but one.
held.smallnet := *
held.smallnet-tested := *
held.segmenter := eos-2*
held.deformation := slm280-*
held.early-onset := $(held.deformation)
base_steps.smallnet := 27000
base_steps.segmenter := 7000
base_steps.deformation := 4500
fine_steps.smallnet-tested := 3000
fine_steps.segmenter := 1500
fine_steps.deformation := 700
fine_steps.early-onset := 250

.PHONY: models eval campaign fine-tune
.SECONDARY:

models: $(foreach net,smallnet segmenter deformation,$(LAB)/$(net)/all.done)
	$(PYTHON) -m trainer.bundle models $(^:.done=)
	$(MAKE) build

# The detection figures in docs/figures.md.
eval: $(foreach set,smallnet-tested segmenter deformation early-onset,$(LAB)/$(set)/folds.done) \
		$(LAB)/references.done build
	$(LAYERGUARD) eval $(LAB)/report/smallnet $(call real,$(test_squares)) \
		--models 'held out=$(LAB)/smallnet-tested/folds/without-{}' --models shipped=built-in \
		--reference 'patch SmallNet=$(LAB)/references/patch-smallnet.txt' \
		--reference 'frozen ResNet-18=$(LAB)/references/transfer.txt'
	$(LAYERGUARD) eval $(LAB)/report/segmenter $(call real,$(wildcard models/labels/parts/*.json)) \
		--models 'held out=$(LAB)/segmenter/folds/without-{}' --models 'no EOS=$(LAB)/segmenter/base' --models shipped=built-in
	$(LAYERGUARD) eval $(LAB)/report/deformation $(call real,$(test_parts)) \
		--models 'held out=$(LAB)/deformation/folds/without-{}' \
		--models 'early onset, held out=$(LAB)/early-onset/folds/without-{}' \
		--models 'no SLM 280=$(LAB)/deformation/base' --models shipped=built-in
	$(LAYERGUARD) eval $(LAB)/report/builds --builds $(call count,32) --layers 80 --seed $(BUILDS_SEED) \
		$(addprefix --setup ,all no-segmenter no-deformation smallnet-alone only-near-parts)
	$(TEST) --test product real_builds -- --ignored --nocapture
# Each machine's builds, by nets that never saw it. A test that fails here is a figure, and ends nothing.
	for machine in $(basename $(notdir $(test_squares))); do \
		$(PYTHON) -m trainer.bundle $(LAB)/no-$$machine $(LAB)/smallnet-tested/folds/without-$$machine $(LAB)/deformation/base $(LAB)/segmenter/base || exit; \
		LAYERGUARD_MODELS=$(abspath $(LAB))/no-$$machine $(TEST) --test product real_builds::$$(echo $$machine | tr - _) -- --ignored --nocapture || true; \
	done

# The false stops and leads in docs/figures.md. HEALTHY may name a journal of real, good builds, to resample too.
campaign: build
	$(LAYERGUARD) eval $(LAB)/report/campaign --builds $(call count,344) --layers 180 --seed $(BUILDS_SEED) \
		--resample $(call count,1000000) $(addprefix --healthy ,$(HEALTHY))

# A site's own model, as docs/site-model.md describes.
FROM ?= models
STEPS ?= 1500
fine-tune: build $(TRAINER)/ready
	$(foreach name,NET LABELS TEST_LABELS BUNDLE,$(if $($(name)),,$(error fine-tune needs $(name))))
	$(LAYERGUARD) dataset $(LAB)/site-set --set $(NET) --tiles $(call count,800) --seed $(SEED) $(call real,$(LABELS))
	$(PYTHON) -m trainer $(LAB)/site-set "$(BUNDLE)" --start "$(FROM)" --steps $(call count,$(STEPS)) --seed $(SEED)
	$(LAYERGUARD) eval "$(BUNDLE)/report" $(call real,$(TEST_LABELS)) --models "after=$(BUNDLE)" --models "before=$(FROM)"

$(LAB)/%/set.done: | build $(TRAINER)/ready
	$(LAYERGUARD) dataset $(@D)/set --set $(*:-tested=) --tiles $(call count,$(tiles.$*)) --seed $(SEED) $(call real,$(labels.$*))
	touch $@

$(LAB)/%/base.done: $(LAB)/%/set.done
	$(PYTHON) -m trainer $(@D)/set $(@D)/base --without '$(held.$*)' --steps $(call count,$(base_steps.$*)) --seed $(SEED)
	touch $@

# These two start from another set's base.
$(LAB)/early-onset/base.done: $(LAB)/deformation/base.done
$(LAB)/smallnet-tested/base.done: $(LAB)/smallnet/base.done
$(LAB)/early-onset/base.done $(LAB)/smallnet-tested/base.done: %/base.done: %/set.done
	$(PYTHON) -m trainer.bundle $(@D)/base $(basename $(filter %/base.done,$^))
	touch $@

$(LAB)/%/folds.done: $(LAB)/%/base.done
	$(PYTHON) -m trainer $(@D)/set $(@D)/folds --start $(@D)/base --folds '$(held.$*)' --steps $(call count,$(fine_steps.$*)) --seed $(SEED)
	touch $@

$(LAB)/%/all.done: $(LAB)/%/base.done
	$(PYTHON) -m trainer $(@D)/set $(@D)/all --start $(@D)/base --steps $(call count,$(fine_steps.$*)) --seed $(SEED)
	touch $@

# From scratch, on all machines.
$(LAB)/smallnet/all.done: $(LAB)/smallnet/set.done
	$(PYTHON) -m trainer $(@D)/set $(@D)/all --steps $(call count,40000) --seed $(SEED)
	touch $@

$(LAB)/references.done: | build $(TRAINER)/ready
	$(LAYERGUARD) dataset $(LAB)/squares-test --set squares2 --tiles 0 $(call real,$(test_squares))
	$(LAYERGUARD) dataset $(LAB)/squares-training --set squares2 --tiles $(call count,40) --under-sample
	$(PYTHON) -m trainer.references $(LAB)/squares-test $(LAB)/squares-training $(LAB)/references --steps $(call count,800)
	touch $@
