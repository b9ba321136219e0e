# Writes the manual page from what the command's --help prints: cmake -DLAPSE=... -DOUT=... -P this

# Leaves the output in `text`, made safe for roff.
function(ask)
  execute_process(COMMAND ${LAPSE} ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

ask(--version)
string(STRIP "${text}" version)
ask(--help)
set(overview "${text}")
string(REGEX MATCH "For example:\n(.*)\n\nlapse" examples "${overview}")
set(examples "${CMAKE_MATCH_1}")
set(page ".TH LAPSE 1 \"\" \"${version}\"
.SH NAME
lapse \\- an always-on frame profiler
.SH SYNOPSIS
.B lapse
.IR COMMAND \" [\" OPTION ...]
")

string(REGEX REPLACE "For example:.*" "" overview "${overview}")
string(REGEX MATCHALL "\n  [a-z]+" commands "${overview}")
foreach(command ${commands})
  string(STRIP ${command} command)
  string(REGEX MATCH "\n  ${command} +([^\n]*)" summary "${overview}")
  string(APPEND page ".SH \"lapse ${command}\"\n${CMAKE_MATCH_1}.\n")
  ask(${command} --help)
  string(REGEX REPLACE "\nHelp options:.*" "" text "${text}")
  string(REGEX REPLACE "^Usage: ([^\n]*)" ".PP\n.B \"\\1\"" text "${text}")
  string(REGEX REPLACE "\n         +" " " text "${text}")
  string(REGEX REPLACE "\n +((\\\\-., )?\\\\-\\\\-[^ ]+) +" "\n.TP\n.B \\1\n" text "${text}")
  string(REGEX REPLACE "\n\n([^\n]*):\n" "\n.SS \\1\n" text "${text}")
  string(APPEND page "${text}")
endforeach()

file(WRITE ${OUT} "${page}.SH \"EXIT STATUS\"
0 if all is well, 1 for a regression or a broken budget, 2 for an error, and 3 for too little data.
.B lapse record
exits as its command did.
.SH EXAMPLES
.nf
${examples}
.fi
.SH \"SEE ALSO\"
The manual, in share/doc/lapse under the prefix that lapse is installed in.
")
