# Turns the lines of parse_help.awk, the program's and then each command's after a `begin`, into a man page.

# Quotes and hyphens must stay ASCII, so that an example can be pasted.
function roff(text,    result, i, c) {
  result = text ~ /^\./ ? "\\&" : ""
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    result = result (c in escapes ? escapes[c] : c)
  }
  return result
}

BEGIN {
  FS = "|"
  escapes["\\"] = "\\e"
  escapes["-"] = "\\-"
  escapes["'"] = "\\(aq"
  escapes["`"] = "\\(ga"
  print ".\\\" Written by tools/host/generate from the program's help. Do not edit."
  # Without a date or a version, so that only a change of the help makes it stale.
  print ".TH REEL 1 \"\" reel \"User Commands\""
  print ".nh\n.ad l"
  print ".SH NAME\nreel \\- lossless recorder of a robot's sensor streams"
}

{
  text = roff(substr($0, length($1 $2 $3) + 4))
  starts = $1 != last
  if (starts && last == "example") print ".fi\n.RE"
  last = $1
}

$1 == "begin" {
  if (command == "") print ".SH COMMANDS"
  command = $2
  print ".SS reel " command
}
$1 == "summary" { summary = text }
$1 == "usage" && command == "" { print ".SH SYNOPSIS\n.B " text "\n.SH DESCRIPTION\n" summary }
$1 == "usage" && command != "" { print ".B " text "\n.PP\n" summary "." }
$1 == "positional" { print ".TP\n\\fI" $2 $3 "\\fR\n" text }
$1 == "option" && (command == "" || $2 != "-h,--help") {
  names = roff($2)
  gsub(",", ", ", names)
  print ".TP\n\\fB" names "\\fR" ($3 == "" ? "" : " \\fI" roff($3) "\\fR") "\n" text
}
$1 == "example" { print (starts ? ".PP\nExamples:\n.RS 2\n.nf\n" : "") text }
$1 == "note" { print (sub(/^ +/, "", text) ? "" : ".PP\n") text }

END {
  if (last == "example") print ".fi\n.RE"
  print ".SH FILES\n.TP\n.I /etc/reel/record.toml"
  print "The settings of \\fBreel@\\fIUSER\\fB.service\\fR, which records as that user."
  print ".TP\n.I /etc/reel/offload.env\nThe remote and the options of \\fBreel\\-offload@\\fIUSER\\fB.service\\fR."
  print ".SH SEE ALSO\n.BR rclone (1),\n.BR sqlite3 (1),\n.BR systemctl (1)"
}
