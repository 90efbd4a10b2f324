// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "output/figure.h"

struct figure figure(double value)
{
	double size = fabs(value);
	struct figure out = { "?" };

	if (size >= 1e15)
		snprintf(out.text, sizeof(out.text), "%.3g", value);
	else if (!isnan(value))
		snprintf(out.text, sizeof(out.text), "%.*f", (size < 999.95) + (size < 9.995),
			 size < 0.005 ? 0 : value);
	return out;
}

struct figure figure_change(double fraction)
{
	struct figure out = { "?" };

	if (!isnan(fraction))
		snprintf(out.text, sizeof(out.text), fabs(fraction) < 1e9 ? "%+.1f%%" : "%+.3g%%",
			 fabs(fraction) < 0.0005 ? 0 : 100 * fraction);
	return out;
}

struct printable printable(const char *text)
{
	struct printable out;

	snprintf(out.text, sizeof(out.text), "%s", text ?: "unknown");
	text_blank_controls(out.text);
	return out;
}
