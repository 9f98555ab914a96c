# shellcheck shell=bash
# Completion of reel for bash, and for zsh after `autoload -U bashcompinit && bashcompinit`.

# Sets reel_takes to what belongs at "COMMAND FLAG" or "COMMAND POSITION", or to nothing if no value does.
_reel_grammar() {
  case $1 in
    # Written by tools/host/generate, as is this whole file: edit reel.bash.in instead.
    ' 0') reel_takes='words record status ctl doctor info verify recover report cat play cut merge convert ls offload pub topics echo serve call bench dimos' ;;
    ' flags') reel_takes='words -h --help --version' ;;
    'record '[0-9]*) reel_takes='text' ;;
    'record --config') reel_takes='files' ;;
    'record --type') reel_takes='text' ;;
    'record --codec') reel_takes='pair lcm lz4+lcm zstd+lcm delta+lcm jpeg cdr lz4+cdr zstd+cdr delta+cdr jpeg+cdr pickle raw lz4+raw zstd+raw' ;;
    'record --pose') reel_takes='pair tf self latest identity none' ;;
    'record --expected-rate') reel_takes='text' ;;
    'record -o' | 'record --output') reel_takes='files' ;;
    'record --from') reel_takes='words shm lcm zenoh ros2 ros2-zenoh' ;;
    'record --exclude') reel_takes='text' ;;
    'record --types') reel_takes='folders' ;;
    'record --duration') reel_takes='text' ;;
    'record --on-existing') reel_takes='words backup error overwrite append replace-streams' ;;
    'record --keep-backups') reel_takes='text' ;;
    'record --on-loss') reel_takes='words continue stop' ;;
    'record --memory') reel_takes='text' ;;
    'record --queue-size') reel_takes='text' ;;
    'record --queue-messages') reel_takes='text' ;;
    'record --storage') reel_takes='words shared exclusive' ;;
    'record --min-free') reel_takes='text' ;;
    'record --sync-interval') reel_takes='text' ;;
    'record --drain-timeout') reel_takes='text' ;;
    'record --split-size') reel_takes='text' ;;
    'record --split-time') reel_takes='text' ;;
    'record --snapshot') reel_takes='text' ;;
    'record --keep') reel_takes='text' ;;
    'record --meta') reel_takes='text' ;;
    'record --lcm-url') reel_takes='text' ;;
    'record --zenoh-mode') reel_takes='words peer client router' ;;
    'record --zenoh-connect') reel_takes='text' ;;
    'record --zenoh-listen') reel_takes='text' ;;
    'record --zenoh-config') reel_takes='files' ;;
    'record --ros2-qos') reel_takes='pair best-effort reliable volatile transient-local' ;;
    'record --tf-world-frame') reel_takes='text' ;;
    'record flags') reel_takes='words -h --help --config --type --codec --pose --expected-rate -o --output --from --exclude --types --duration --on-existing --keep-backups --on-loss --compact --json --memory --queue-size --queue-messages --storage --min-free --sync-interval --drain-timeout --split-size --split-time --snapshot --keep --meta --lcm-url --zenoh-mode --zenoh-connect --zenoh-listen --zenoh-config --ros2-qos --tf-world-frame' ;;
    'status 0') reel_takes='files' ;;
    'status --interval') reel_takes='text' ;;
    'status --timeout') reel_takes='text' ;;
    'status flags') reel_takes='words -h --help -w --watch --interval --timeout --json --prometheus' ;;
    'ctl 0') reel_takes='words pause resume split snapshot mark stop' ;;
    'ctl '[1-9]*) reel_takes='text' ;;
    'ctl -r' | 'ctl --recorder') reel_takes='files' ;;
    'ctl --timeout') reel_takes='text' ;;
    'ctl flags') reel_takes='words -h --help -r --recorder --timeout --json' ;;
    'doctor 0') reel_takes='files' ;;
    'doctor -o' | 'doctor --output') reel_takes='files' ;;
    'doctor --lcm-url') reel_takes='text' ;;
    'doctor flags') reel_takes='words -h --help -o --output --lcm-url --json' ;;
    'info 0') reel_takes='files' ;;
    'info flags') reel_takes='words -h --help --json' ;;
    'verify 0') reel_takes='files' ;;
    'verify flags') reel_takes='words -h --help --json' ;;
    'recover 0') reel_takes='files' ;;
    'recover flags') reel_takes='words -h --help --json' ;;
    'report 0') reel_takes='files' ;;
    'report -o' | 'report --output') reel_takes='files' ;;
    'report --types') reel_takes='folders' ;;
    'report -s' | 'report --stream') reel_takes='text' ;;
    'report --exclude') reel_takes='text' ;;
    'report flags') reel_takes='words -h --help -o --output --types -s --stream --exclude --force --json' ;;
    'cat 0') reel_takes='files' ;;
    'cat '[1-9]*) reel_takes='text' ;;
    'cat --exclude') reel_takes='text' ;;
    'cat --start') reel_takes='text' ;;
    'cat --duration') reel_takes='text' ;;
    'cat --end') reel_takes='text' ;;
    'cat --around') reel_takes='text' ;;
    'cat --before') reel_takes='text' ;;
    'cat --after') reel_takes='text' ;;
    'cat -n' | 'cat --count') reel_takes='text' ;;
    'cat --order') reel_takes='words arrival time' ;;
    'cat --images') reel_takes='folders' ;;
    'cat --clouds') reel_takes='folders' ;;
    'cat --video') reel_takes='files' ;;
    'cat --types') reel_takes='folders' ;;
    'cat flags') reel_takes='words -h --help --exclude --start --duration --end --around --before --after -n --count --order -f --follow --full --json --csv --images --clouds --video --force --types' ;;
    'play 0') reel_takes='files' ;;
    'play --to') reel_takes='words shm lcm zenoh ros2 ros2-zenoh' ;;
    'play --speed') reel_takes='text' ;;
    'play --step') reel_takes='text' ;;
    'play --skip-silence') reel_takes='text' ;;
    'play --remap') reel_takes='text' ;;
    'play --start') reel_takes='text' ;;
    'play --duration') reel_takes='text' ;;
    'play --end') reel_takes='text' ;;
    'play --around') reel_takes='text' ;;
    'play --before') reel_takes='text' ;;
    'play --after') reel_takes='text' ;;
    'play -s' | 'play --stream') reel_takes='text' ;;
    'play --exclude') reel_takes='text' ;;
    'play --allow') reel_takes='text' ;;
    'play --types') reel_takes='folders' ;;
    'play --lcm-url') reel_takes='text' ;;
    'play --zenoh-mode') reel_takes='words peer client router' ;;
    'play --zenoh-connect') reel_takes='text' ;;
    'play --zenoh-listen') reel_takes='text' ;;
    'play --zenoh-config') reel_takes='files' ;;
    'play --ros2-qos') reel_takes='pair best-effort reliable volatile transient-local' ;;
    'play flags') reel_takes='words -h --help --to --speed --loop --paused --step --skip-silence --restamp --clock --remap --start --duration --end --around --before --after -s --stream --exclude --allow --types --decode-jpeg --lcm-url --zenoh-mode --zenoh-connect --zenoh-listen --zenoh-config --ros2-qos --json' ;;
    'cut 0') reel_takes='files' ;;
    'cut -o' | 'cut --output') reel_takes='files' ;;
    'cut --types') reel_takes='folders' ;;
    'cut --start') reel_takes='text' ;;
    'cut --duration') reel_takes='text' ;;
    'cut --end') reel_takes='text' ;;
    'cut --around') reel_takes='text' ;;
    'cut --before') reel_takes='text' ;;
    'cut --after') reel_takes='text' ;;
    'cut -s' | 'cut --stream') reel_takes='text' ;;
    'cut --exclude') reel_takes='text' ;;
    'cut flags') reel_takes='words -h --help -o --output --types --start --duration --end --around --before --after -s --stream --exclude --force --json' ;;
    'merge '[0-9]*) reel_takes='files' ;;
    'merge -o' | 'merge --output') reel_takes='files' ;;
    'merge --types') reel_takes='folders' ;;
    'merge -s' | 'merge --stream') reel_takes='text' ;;
    'merge --exclude') reel_takes='text' ;;
    'merge flags') reel_takes='words -h --help -o --output --types -s --stream --exclude --force --json' ;;
    'convert 0') reel_takes='files' ;;
    'convert 1') reel_takes='files' ;;
    'convert --types') reel_takes='folders' ;;
    'convert --start') reel_takes='text' ;;
    'convert --duration') reel_takes='text' ;;
    'convert --end') reel_takes='text' ;;
    'convert --around') reel_takes='text' ;;
    'convert --before') reel_takes='text' ;;
    'convert --after') reel_takes='text' ;;
    'convert -s' | 'convert --stream') reel_takes='text' ;;
    'convert --exclude') reel_takes='text' ;;
    'convert --config') reel_takes='files' ;;
    'convert --type') reel_takes='text' ;;
    'convert --codec') reel_takes='pair lcm lz4+lcm zstd+lcm delta+lcm jpeg cdr lz4+cdr zstd+cdr delta+cdr jpeg+cdr pickle raw lz4+raw zstd+raw' ;;
    'convert --pose') reel_takes='pair tf self latest identity none' ;;
    'convert --expected-rate') reel_takes='text' ;;
    'convert --tf-world-frame') reel_takes='text' ;;
    'convert flags') reel_takes='words -h --help --types --start --duration --end --around --before --after -s --stream --exclude --config --type --codec --pose --expected-rate --tf-world-frame --compact --repose --force --json' ;;
    'ls '[0-9]*) reel_takes='files' ;;
    'ls --since') reel_takes='text' ;;
    'ls --until') reel_takes='text' ;;
    'ls --host') reel_takes='text' ;;
    'ls --note') reel_takes='text' ;;
    'ls -s' | 'ls --stream') reel_takes='text' ;;
    'ls --mark') reel_takes='text' ;;
    'ls --near') reel_takes='text' ;;
    'ls --within') reel_takes='text' ;;
    'ls flags') reel_takes='words -h --help --since --until --host --note -s --stream --marked --mark --lossy --near --within --json' ;;
    'offload 0') reel_takes='files' ;;
    'offload 1') reel_takes='folders' ;;
    'offload --bwlimit') reel_takes='text' ;;
    'offload flags') reel_takes='words -h --help --delete --follow --bwlimit --json' ;;
    'pub 0') reel_takes='text' ;;
    'pub --type') reel_takes='text' ;;
    'pub --count') reel_takes='text' ;;
    'pub --rate') reel_takes='text' ;;
    'pub --size') reel_takes='text' ;;
    'pub --file') reel_takes='files' ;;
    'pub --subscribers') reel_takes='text' ;;
    'pub flags') reel_takes='words -h --help --type --count --rate --size --file --wait --subscribers --json' ;;
    'topics --window') reel_takes='text' ;;
    'topics --config') reel_takes='files' ;;
    'topics --from') reel_takes='words shm lcm zenoh ros2 ros2-zenoh' ;;
    'topics --types') reel_takes='folders' ;;
    'topics --lcm-url') reel_takes='text' ;;
    'topics --zenoh-mode') reel_takes='words peer client router' ;;
    'topics --zenoh-connect') reel_takes='text' ;;
    'topics --zenoh-listen') reel_takes='text' ;;
    'topics --zenoh-config') reel_takes='files' ;;
    'topics --ros2-qos') reel_takes='pair best-effort reliable volatile transient-local' ;;
    'topics flags') reel_takes='words -h --help --window --json --config --from --types --lcm-url --zenoh-mode --zenoh-connect --zenoh-listen --zenoh-config --ros2-qos' ;;
    'echo 0') reel_takes='text' ;;
    'echo --count') reel_takes='text' ;;
    'echo --duration') reel_takes='text' ;;
    'echo --config') reel_takes='files' ;;
    'echo --from') reel_takes='words shm lcm zenoh ros2 ros2-zenoh' ;;
    'echo --types') reel_takes='folders' ;;
    'echo --lcm-url') reel_takes='text' ;;
    'echo --zenoh-mode') reel_takes='words peer client router' ;;
    'echo --zenoh-connect') reel_takes='text' ;;
    'echo --zenoh-listen') reel_takes='text' ;;
    'echo --zenoh-config') reel_takes='files' ;;
    'echo --ros2-qos') reel_takes='pair best-effort reliable volatile transient-local' ;;
    'echo flags') reel_takes='words -h --help --count --duration --full --json --config --from --types --lcm-url --zenoh-mode --zenoh-connect --zenoh-listen --zenoh-config --ros2-qos' ;;
    'serve 0') reel_takes='text' ;;
    'serve --message-size-max') reel_takes='text' ;;
    'serve flags') reel_takes='words -h --help --message-size-max' ;;
    'call 0') reel_takes='text' ;;
    'call --method') reel_takes='text' ;;
    'call --data') reel_takes='text' ;;
    'call --timeout') reel_takes='text' ;;
    'call flags') reel_takes='words -h --help --method --data --timeout --json' ;;
    'bench --scale') reel_takes='text' ;;
    'bench --duration') reel_takes='text' ;;
    'bench --from') reel_takes='words shm lcm ros2' ;;
    'bench --storage') reel_takes='words shared exclusive' ;;
    'bench --fault') reel_takes='words none encoder-stall sqlite-lock all' ;;
    'bench --fault-duration') reel_takes='text' ;;
    'bench -o' | 'bench --output') reel_takes='files' ;;
    'bench flags') reel_takes='words -h --help --scale --duration --capacity --from --storage --fault --fault-duration -o --output --json' ;;
    'dimos flags') reel_takes='words -h --help' ;;
    *) reel_takes= ;;
  esac
}

# _reel_offer KIND_AND_WORDS TYPED LEAD: fills COMPREPLY. LEAD is the part of the word before TYPED that the shell
# replaces too.
_reel_offer() {
  local typed=$2 lead=$3 found='' match
  case $1 in
    files | folders)
      [[ -z ${ZSH_VERSION-} ]] || return 0
      if [[ $1 == files ]]; then found=$(compgen -f -- "$typed"); else found=$(compgen -d -- "$typed"); fi
      # Has bash quote the names, and end a folder's with a slash. It fails outside an interactive completion.
      compopt -o filenames 2>/dev/null
      ;;
    words\ *) found=$(compgen -W "${1#* }" -- "$typed") ;;
    pair\ *)
      [[ $typed == *=* ]] || return 0
      [[ -z ${ZSH_VERSION-} ]] || lead+=${typed%=*}=
      found=$(compgen -W "${1#* }" -- "${typed##*=}")
      ;;
  esac
  while IFS= read -r match; do
    [[ -z $match ]] || COMPREPLY+=("$lead$match")
  done <<<"$found"
}

_reel() {
  local reel_takes subcommand='' flag='' position=0 lead='' word='' token glued='' i
  COMPREPLY=()
  for ((i = 1; i <= COMP_CWORD; i++)); do
    token=${COMP_WORDS[i]-}
    # bash has split the words at = and :.
    if ((i == 1)) || [[ -n $glued || $token == [=:] ]]; then
      word+=$token
    else
      _reel_grammar "$subcommand $word"
      if [[ -n $flag ]]; then
        flag=
      elif [[ $word == -* ]]; then
        flag=${reel_takes:+$word}
      elif [[ -z $subcommand ]]; then
        subcommand=$word
      else
        position=$((position + 1))
      fi
      word=$token
    fi
    if [[ $token == [=:] ]]; then glued=yes; else glued=; fi
  done

  if [[ -z $flag && $word == --*=* ]]; then
    flag=${word%%=*} word=${word#*=}
    [[ -z ${ZSH_VERSION-} ]] || lead=$flag=
  elif [[ -z $flag && $word == -* ]]; then
    flag=flags
  fi
  _reel_grammar "$subcommand ${flag:-$position}"
  _reel_offer "$reel_takes" "$word" "$lead"
}

if [[ -n ${ZSH_VERSION-} ]]; then
  # zsh has no compopt, and so would end a folder's name with a space. It offers files itself where nothing else fits.
  complete -o default -F _reel reel
else
  complete -F _reel reel
fi
