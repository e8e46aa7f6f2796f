PYTHON ?= python3
BIN := .venv/bin
# Tests start many processes, and without bytecode each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-types test-quick test-slow test-pretrained siglip blip smolvlm studies lesson results screenshots benchmarks

run: .venv/.app
	$(BIN)/critperiod app

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) -j 2 test-types test-quick

test-types: .venv/.dev
	$(BIN)/mypy

# Three workers keep two cores busy, since a browser test spends much of its time waiting.
test-quick: .venv/.dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

# Compiles a kernel, kills and restarts processes, builds the wheel, and tours the app in a browser.
test-slow: .venv/.dev
	$(BIN)/pytest -n 3 --dist loadscope -m slow

# Downloads distilgpt2, SigLIP, SigLIP 2, BLIP and SmolVLM (4.7 GB), and skips any that it cannot reach.
test-pretrained: .venv/.dev
	$(BIN)/pytest -m real_models tests/pretrained

# Score the groups that ship with SigLIP's scores (resumable).
siglip: .venv/.dev
	$(BIN)/python -m critperiod.foils.families.shipped SigLIP

# The same for BLIP, and the search for its heads, which takes 11 minutes on one core.
blip: .venv/.dev
	$(BIN)/python -m critperiod.foils.families.shipped BLIP
	$(BIN)/python -m critperiod.probe.shipped_heads BLIP critperiod/findings/heads.json

# The search for SmolVLM's heads that choose and carry: about 8 minutes on one core (resumable).
smolvlm: .venv/.dev
	$(BIN)/python -m critperiod.probe.shipped_heads SmolVLM critperiod/findings/head_roles.json

# Succeeds in the Pythons of requires-python in pyproject.toml.
IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] < (3, 15))'

# Makes .venv, unless a supported Python made it. One that fails halfway is removed.
define prepare_venv
@if ! $(BIN)/python $(IS_SUPPORTED) 2>/dev/null; then \
	$(PYTHON) $(IS_SUPPORTED) || { \
		echo "critperiod needs Python 3.11 to 3.14, and $(PYTHON) gives: $$($(PYTHON) -V 2>&1)" >&2; \
		echo "Name one that fits, as in: make $(MAKECMDGOALS) PYTHON=python3.13" >&2; \
		exit 1; }; \
	echo "$(PYTHON) -m venv --clear .venv"; \
	$(PYTHON) -m venv --clear .venv || { rm -rf .venv; exit 1; }; \
fi
@test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip
endef

.venv/.app: pyproject.toml requirements.txt constraints.txt
	$(prepare_venv)
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/.dev: pyproject.toml requirements.txt constraints.txt
	$(prepare_venv)
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@ .venv/.app

.venv/.benchmarks: .venv/.dev
	$(BIN)/pip install -c constraints.txt -e ".[benchmarks]"
	touch $@

# Train every shipped study into unpruned/ (resumable), then copy what ships into checkpoints/.
STUDIES := paper relations head-start deprivation deprivation-both paper-cosine paper-reversed \
	paper-onset deprivation-onset confounded-dial confounded paper-catt paper-film deprivation-film \
	treatments closed-window confounded-caption confounded-answer confounded-relation \
	confounded-pretraining confounded-transfer confounded-graph
SWEEPS := deprivation-map paper-map confounded-examples designs
KEEP_paper := --keep 0 --keep 1-5@600,800
KEEP_relations := --half --keep 40@1600,1800,6600@early,late
KEEP_head-start := --half --keep 0
KEEP_deprivation := --keep 0 --keep 1-5@800@early,late
KEEP_confounded := --half --keep 0
KEEP_confounded-caption := --half --keep 0@4000 --keep 0@500@plain,catt
KEEP_confounded-answer := --half --keep 0@5000 --keep 0@1000@plain,catt
KEEP_confounded-relation := --half --keep 0@3000@plain,catt --keep 0@500@plain,catt,plain-unbiased
KEEP_confounded-transfer := --half --keep 0@3500@plain,catt,plain-unbiased
KEEP_confounded-graph := --half --keep 0@12000@plain,catt,one-way
KEEP_paper-catt := --half --keep 0@600
FRAMES := 10,25,50,100,200,300,302,305,310,315,325,350,400,500,600,602,605,610,615,625,650,700,800,1400
KEEP_paper-film := --half --keep 20@$(FRAMES)
KEEP_deprivation-film := --half --keep 20@$(FRAMES)@early,late --keep 20@600,800,1400@never
KEEP_closed-window := --half --keep 0@1200@early,late

studies: $(STUDIES:%=ship-%) $(SWEEPS:%=ship-%)

ship-%: .venv/.app
	$(BIN)/critperiod $(if $(filter $*,$(SWEEPS)),sweep,run) $* --out unpruned/$*
	rm -rf checkpoints/$*
	$(BIN)/critperiod prune unpruned/$* --out checkpoints/$* $(KEEP_$*)

lesson: .venv/.app
	$(BIN)/python -m critperiod.lesson.deck

results: .venv/.app
	$(BIN)/python docs/tools/results.py
	$(BIN)/python docs/tools/glossary.py

screenshots: .venv/.dev
	PYTHONPATH=tests $(BIN)/python docs/tools/screenshots.py

benchmarks: .venv/.benchmarks
	$(BIN)/critperiod bench
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/app_speed.py
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/lesson_speed.py
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/scaling.py
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/pretrained_speed.py blip
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/pretrained_speed.py smolvlm
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/sheet_speed.py
	$(BIN)/python tests/benchmarks/planted_faults.py
	$(BIN)/python tests/benchmarks/curves_speed.py
	$(BIN)/python tests/benchmarks/command_speed.py
	$(BIN)/python tests/benchmarks/gpu_speed.py
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/playground_speed.py
