# Turns the text of `reel [COMMAND] --help` into lines of KIND|NAME|VALUE|TEXT.

function flush() {
  if (held != "") print held
  held = ""
}

BEGIN {
  kinds["Positionals:"] = "positional"
  kinds["Options:"] = "option"
  kinds["Subcommands:"] = "command"
  kinds["Examples:"] = "example"
}

NR == 1 { print "summary|||" $0; next }
/^Usage: / { print "usage|||" substr($0, 8); next }
$0 in kinds { kind = kinds[$0]; next }
$0 == "" { flush(); kind = "note"; next }
kind == "example" { print kind "|||" substr($0, 3); next }
kind == "note" { print kind "|||" $0; next }

# The text of an entry whose name fills its column is on the next line.
/^   / { sub(/^ +/, ""); held = held $0; next }

{
  flush()
  entry = substr($0, 3)
  text = ""
  if (match(entry, /  +/)) {
    text = substr(entry, RSTART + RLENGTH)
    entry = substr(entry, 1, RSTART - 1)
  } else if (length(entry) > 28 && substr(entry, 28, 1) == " ") {
    # One space is left of the column.
    text = substr(entry, 29)
    entry = substr(entry, 1, 27)
  }
  if (sub(/ REQUIRED$/, "", entry) && kind == "option") text = "Required. " text
  split(entry, word, " ")
  held = kind "|" word[1] "|" word[2] "|" text
}

END { flush() }
