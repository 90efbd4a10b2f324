/* SPDX-License-Identifier: GPL-2.0-only */
/* Why /dev/spectoll did not open, and what to do about it. */
#ifndef SPECTOLL_MODULE_ADVICE_H
#define SPECTOLL_MODULE_ADVICE_H

/* Takes open()'s errno, sets the failure, and returns a negative errno. */
int module_explain_absence(int open_errno);

#endif
