# Turns one subcommand's --help into Markdown. Its paragraphs are usage, prose, indented code,
# examples, or a heading over two columns.

BEGIN { RS = ""; FS = "\n" }

function escaped(text) {
    gsub(/[][*_<>]/, "\\\\&", text)
    return text
}

function print_code(first, indent,    i, line) {
    print "```"
    for (i = first; i <= NF; i++) {
        line = $i
        sub(indent, "", line)
        print line
    }
    print "```\n"
}

# The first row shows where the second column starts. A longer term may push its text along.
function print_columns(    i, width, term, text) {
    match($2, /[^ ]  +/)
    width = RSTART + RLENGTH - 1
    for (i = 2; i <= NF; i++) {
        term = substr($i, 1, width)
        text = substr($i, width + 1)
        if (term !~ / $/ && match(text, /^[^ ]* */)) {
            term = term substr(text, 1, RLENGTH)
            text = substr(text, RLENGTH + 1)
        }
        gsub(/^ +| +$/, "", term)
        printf "%s%s\n", term == "" ? "" : "\n`" term "`\n: ", escaped(text)
    }
    print ""
}

/^Usage:/ { print_code(1, "^(Usage:)? +"); next }
/^ / { print_code(1, "^  "); next }
/^Examples?:\n/ { print $1 "\n"; print_code(2, "^  "); next }
$1 ~ /:$/ && $2 ~ /^ .*[^ ]  +[^ ]/ { print $1; print_columns(); next }
{ print escaped($0) "\n" }
