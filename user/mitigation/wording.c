// SPDX-License-Identifier: GPL-2.0-only
#include "base/array.h"
#include "mitigation/wording.h"

#define MAX_FILES 64

#define OF_ANY_FILE                                                                       \
	"Not affected|Vulnerable|No microcode|SMT vulnerable|SMT disabled|SMT mitigated|" \
	"SMT Host state unknown"

/* What kernels also say, and which turns on no row of the table. */
/* clang-format off */
static const struct { const char *files, *wordings; } neutral[] = {
	{ V2, "IBPB|IBPB (Intel v4)|STIBP|PBRSB-eIBRS: Vulnerable|PBRSB-eIBRS: Not affected|"
	      "PBRSB-eIBRS: Unknown|vulnerable module loaded" },
	{ FOREIGN_FILES, FOREIGN_WORDINGS },
	{ "mds tsx_async_abort srbds", "TSX disabled" },
	{ "gather_data_sampling", "AVX disabled" },
	{ "ghostwrite", "Not affected" },
	{ ITS, "Retpolines|KVM: Not affected" },
	{ "itlb_multihit", "KVM: Mitigation: VMX disabled|KVM: Mitigation: VMX unsupported|"
			   "KVM: Mitigation: Split huge pages|KVM: Vulnerable|Processor vulnerable" },
	{ "l1tf", "PTE Inversion|Page Table Inversion|VMX: vulnerable|VMX: EPT disabled|"
		  "VMX: flush not necessary|VMX: SMT vulnerable|VMX: SMT disabled|L1D vulnerable|"
		  "L1D EPT disabled" },
	{ "meltdown", "Unknown (XEN PV detected, hypervisor mitigation required)" },
	{ "mmio_stale_data", "Unknown: No mitigations" },
	{ "old_microcode", "Unknown: running under hypervisor" },
	{ "retbleed", "Enhanced IBRS|SMT enabled with STIBP protection" },
	{ SRSO, "IBPB on context switch|Microcode|no safe RET" },
	{ "spectre_v1", "no swapgs barriers" },
};
/* clang-format on */

const struct phrase *phrase_find(const struct mitigation *row, const char *file,
				 struct clause clause)
{
	for (const struct phrase *phrase = row->says;
	     phrase < row->says + MAX_PHRASES && phrase->files; phrase++) {
		if (has_word(phrase->files, file) && clause_is(clause, phrase->wordings))
			return phrase;
	}
	return NULL;
}

static bool clause_is_known(const char *file, struct clause clause)
{
	const struct mitigation *row;

	if (clause_is(clause, OF_ANY_FILE))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(neutral); i++) {
		if (has_word(neutral[i].files, file) && clause_is(clause, neutral[i].wordings))
			return true;
	}
	for (size_t i = 0; (row = key_row_at(i)); i++) {
		if (phrase_find(row, file, clause))
			return true;
	}
	return false;
}

bool wording_is_known(const char *file, const char *text)
{
	for (struct clause clause = { 0 }; clause_next(text, &clause);) {
		if (!clause_is_known(file, clause))
			return false;
	}
	return text;
}

static void add_files(struct word names[MAX_FILES], const char *list)
{
	for_each_word(name, list) {
		size_t i = 0;

		while (i < MAX_FILES - 1 && names[i].text[0] && !same(names[i].text, name.text))
			i++;
		names[i] = name;
	}
}

const char *wording_file_at(size_t index)
{
	static struct word names[MAX_FILES];
	const struct mitigation *row;

	if (!names[0].text[0]) {
		for (size_t i = 0; i < ARRAY_SIZE(neutral); i++)
			add_files(names, neutral[i].files);
		for (size_t i = 0; (row = key_row_at(i)); i++) {
			for (size_t j = 0; j < MAX_PHRASES; j++)
				add_files(names, row->says[j].files);
		}
	}
	return index < MAX_FILES && names[index].text[0] ? names[index].text : NULL;
}

bool wording_has_file(const char *name)
{
	for (size_t i = 0; wording_file_at(i); i++) {
		if (same(wording_file_at(i), name))
			return true;
	}
	return false;
}
