# Mends lowdown's output, read as one record, for groff and mandoc alike.

# A terminal has no constant-width font to set code apart.
s/\\f(\(C[BIR]|\[C[BIR]*\]|C)/\\fB/g
# Headings on their macro's line, with no empty paragraph after them.
s/\n(\.S[HS])\n/\n\1 /g
s/(\n\.S[HS] [^\n]*)\n\.[LP]P/\1/g
# Definitions as tagged paragraphs.
s/\n\.[LP]P\n([^\n]*)\n\.if n [^I]*\.IP[^\n]*/\n.TP\n\1/g
s/\n([^\n]*)\n\.if n [^I]*\.IP[^\n]*/\n.TP\n\1/g
# Names are never hyphenated, and a pasted option has real minus signs.
s/\n\.SH NAME/\n.nr HY 0\n.nh\n.ad l&/
:minus
s/(\n([^.\n][^\n]*[^\\\n]|[^.\\\n]|))-/\1\\-/g
t minus
