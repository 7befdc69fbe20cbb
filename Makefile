# A thin front for CMake. Every target installs what it needs; see CONTRIBUTING.md.
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
# Debian's own Python, which sees the packages that apt installs.
PYTHON ?= /usr/bin/python3
# Most tests wait for a broker or a server, so there are more workers than cores. loadgroup deals
# the tests out one by one, where the default would give one worker a whole run of long ones.
WORKERS = 4
PYTEST = $(PYTHON) -m pytest -q -n $(WORKERS) --dist loadgroup $(PYTEST_ARGS)
# WITHOUT=kafka leaves the tests with that mark out of `test`, `test-slow` and `test-threads`.
OTHERS = $(if $(WITHOUT), and not $(WITHOUT))
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,TARGET,CMAKE OPTIONS)
define build
	@cmake -S . -B build/$(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
		-DCMAKE_TARGET_MESSAGES=OFF $(3) >/dev/null
	@cmake --build build/$(1) --target $(2) --parallel $(JOBS)
endef

.PHONY: all engine demo install test-programs test-unit test test-full test-threads test-kafka
.PHONY: test-slow golden-update test-ui test-release package wheel test-promises releases test-oldest
.PHONY: engine-wheel library-sources lint fuzz bench bench-ui screenshots clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@echo "Building build/stb..."
	$(call build,release,stb manual notices)
	@cmp -s build/release/stb build/stb || install build/release/stb build/stb

engine: all
	@scripts/install-packages engine
	@build/stb engine install

demo: engine
	@scripts/install-packages demo
	@build/stb demo

install: all
	DESTDIR="$(DESTDIR)" cmake --install build/release --prefix "$(PREFIX)" >/dev/null
	@rm build/release/install_manifest.txt # after sudo, `make package` could not overwrite it

wheel: all
	@scripts/install-packages package
	$(call build,release,stb_portable)
	@rm -rf build/packages
	@PYTHON="$(PYTHON)" packaging/bundle build/release build/packages
	@ls build/packages/*

engine-wheel: engine
	@scripts/install-packages package
	@rm -rf build/engine-wheel
	@PYTHON="$(PYTHON)" packaging/engine-wheel build/stb build/engine-wheel
	@ls build/engine-wheel/*

package: wheel
	@scripts/logged build/logs/cpack.log cpack --config build/release/CPackConfig.cmake -B build/packages
	@cd build/packages && rm -r _CPack_Packages && sha256sum st* >SHA256SUMS
	@ls build/packages/*.deb build/packages/SHA256SUMS

library-sources: all
	$(call build,release,stb_portable)
	packaging/library-sources build/release/stb_portable build/stb-library-sources.tar

test-programs: engine build/s3 build/checkers
	@scripts/install-packages test
	@echo "Building the tests, optimised and with sanitizers..."
	$(call build,release,test_programs)
	$(call build,sanitize,test_programs,-DCMAKE_BUILD_TYPE=Debug -DSTB_SANITIZE=ON)

test-unit: test-programs
	@for kind in release sanitize; do \
		scripts/logged build/logs/unit-$$kind.log build/$$kind/tests/unit_tests || exit 1; \
		echo "Unit tests, $$kind build: $$(tail -n 1 build/logs/unit-$$kind.log)"; \
	done

test: WORKERS = 6
test: test-unit
	STB_BUILD=build/sanitize $(PYTEST) -m "not slow$(OTHERS)"

test-slow: test-programs
	STB_BUILD=build/release $(PYTEST) -m "slow$(OTHERS)"

test-full: test-unit
	STB_BUILD=build/sanitize $(PYTEST)

golden-update: test-programs
	STB_BUILD=build/release STB_UPDATE=1 $(PYTEST) tests/golden

test-threads: engine
	@scripts/install-packages test
	@echo "Building the tests with ThreadSanitizer..."
	$(call build,threads,test_programs,-DCMAKE_BUILD_TYPE=Debug -DSTB_SANITIZE_THREADS=ON)
	STB_BUILD=build/threads $(PYTEST) -m "threads$(OTHERS)"

test-kafka: test-programs build/kafka build/kafka-clients
	STB_BUILD=build/release STB_KAFKA_JARS="$(CURDIR)/build/kafka" $(PYTEST) -m kafka tests/e2e

test-ui: test-programs build/browser build/kafka
	STB_BUILD=build/release build/browser/bin/python -m pytest -q -n 3 $(PYTEST_ARGS) tests/e2e/browser

bench-ui: engine build/browser
	PYTHONPATH=tests/e2e build/browser/bin/python tests/bench/pages.py

screenshots: engine build/browser
	PYTHONPATH=tests/e2e build/browser/bin/python scripts/screenshots.py

build/browser: tests/e2e/browser/requirements.txt
	@scripts/install-packages test browser
	@echo "Installing Playwright..."
	@$(PYTHON) -m venv --system-site-packages $@
	@$@/bin/pip install --quiet -r $< || { rm -rf $@; exit 1; }
	@touch $@

build/kafka: tests/kafka/pom.xml
	@scripts/install-packages kafka
	@rm -rf $@ $@.new
	@echo "Fetching Apache Kafka..."
	@scripts/logged build/logs/maven.log mvn -B -f $< \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
		-DoutputDirectory="$(CURDIR)/$@.new"
	@mv $@.new $@

build/kafka-clients: tests/kafka/requirements.txt
	@scripts/install-packages kafka
	@echo "Installing Confluent's serializers..."
	@$(PYTHON) -m venv $@
	@$@/bin/pip install --quiet -r $< || { rm -rf $@; exit 1; }
	@touch $@

# Together, since the takeover mostly waits while the clone is compiled.
test-release: engine package build/streambuild build/installers
	@scripts/install-packages test shells
	STB_BUILD=build/release STB_ORIGINAL="$(CURDIR)/build/streambuild/bin/stb" \
		STB_PACKAGES="$(CURDIR)/build/packages" $(PYTEST) -m "takeover or package" \
		tests/e2e/test_takeover.py tests/e2e/test_package.py tests/e2e/test_wheel.py

test-promises: test-programs releases
	STB_BUILD=build/release STB_RELEASES="$(CURDIR)/build/releases" $(PYTEST) -m promises tests/e2e

releases:
	@scripts/install-packages build
	@echo "Building the earlier releases..."
	@scripts/logged build/logs/releases.log tests/releases/build build/releases

test-oldest: test-programs build/oldest
	STB_BUILD=build/release STB_OLDEST_PYTHON="$(CURDIR)/build/oldest/bin/python" \
		PYTHONPATH=tests/oldest:tests/e2e $(PYTEST) -p oldest_server -m "oldest or not slow" tests/e2e

build/oldest: tests/oldest/requirements.txt
	@scripts/install-packages lint
	@rm -rf $@
	@echo "Fetching ClickHouse 25.8..."
	@$(PYTHON) -m venv $@
	@$@/bin/pip install --quiet --no-compile -r $< || { rm -rf $@; exit 1; }
	@touch $@

build/streambuild: tests/takeover/requirements.txt
	@rm -rf $@
	@echo "Installing the Python StreamBuild..."
	@scripts/logged build/logs/streambuild.log tests/takeover/install "$(CURDIR)/$@" || { rm -rf $@; exit 1; }
	@touch $@

build/installers:
	@scripts/install-packages test
	@echo "Installing uv..."
	@$(PYTHON) -m venv $@
	@$@/bin/pip install --quiet uv==0.14.0 || { rm -rf $@; exit 1; }

build/s3: tests/s3/requirements.txt
	@scripts/install-packages test
	@echo "Installing an S3 server for the tests..."
	@$(PYTHON) -m venv $@
	@$@/bin/pip install --quiet --no-compile -r $< || { rm -rf $@; exit 1; }
	@touch $@

build/checkers: scripts/install-checkers
	@rm -rf $@
	@echo "Installing promtool and actionlint..."
	@scripts/logged build/logs/checkers.log $< "$(CURDIR)/$@" || { rm -rf $@; exit 1; }
	@touch $@

build/tools: scripts/lint-requirements.txt
	@scripts/install-packages lint
	@echo "Installing the Python linters..."
	@$(PYTHON) -m venv $@
	@$@/bin/pip install --quiet -r $< || { rm -rf $@; exit 1; }
	@touch $@

lint: build/tools
	@scripts/install-packages build test lint
	@cmake -S . -B build/release >/dev/null
	@scripts/install-page-packages tools
	scripts/lint

fuzz:
	@scripts/install-packages build lint
	tests/fuzz/run

bench: engine build/s3 build/kafka build/kafka-clients build/streambuild
	@scripts/install-packages test bench
	STB_ORIGINAL="$(CURDIR)/build/streambuild/bin/stb" STB_KAFKA_JARS="$(CURDIR)/build/kafka" \
		PYTHONPATH=tests/e2e $(PYTHON) tests/bench/run.py $(PARTS)

clean:
	rm -rf build
