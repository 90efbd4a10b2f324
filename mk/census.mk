# SPDX-License-Identifier: GPL-2.0-only
# The two files that the census writes into the source tree.

CENSUS_PYTHON = SPECTOLL=$(abspath $(O))/spectoll PYTHONPATH=tools:tests/guest $(VENV)/bin/python

.PHONY: census-reference census-schema
census-reference: $(O)/spectoll test-setup ## Count Debian's kernels again, for the model's estimates
	$(CENSUS_PYTHON) tests/census/reference_table.py >$(O)/reference_counts.inc
	mv $(O)/reference_counts.inc user/model/reference_counts.inc

census-schema: venv
	$(CENSUS_PYTHON) -c 'from spectoll_lab.census import file; print(file.schema(), end="")' \
		>docs/census.schema.json
