# Adds up a run of `cargo test`, which counts a skipped test as passed.
# The first file lists the skipped tests, as name, group and reason; the second is cargo's output.

BEGIN { FS = "\t" }

FILENAME == ARGV[1] {
    is_skipped[$1] = 1
    reason = "The " $2 " tests were skipped: " $3
    if (!is_told[reason]++) reasons = reasons reason "\n"
    next
}

{ gsub(/\033(\[[0-9;]*m|\(B)/, "") }

# The list of failures. A test that skipped one part and failed in another has failed.
/^    [^ ]+$/ { delete is_skipped[substr($0, 5)] }

# As in "test result: ok. 7 passed; 0 failed; 1 ignored; ...".
/^test result: / {
    split($0, word, " ")
    passed += word[4]
    failed += word[6]
    ignored += word[8]
}

END {
    for (test in is_skipped) skipped++
    printf "%s", reasons
    if (ignored) print "The tests marked #[ignore] were skipped."
    if (cargo_status && !failed) print "The run failed before all tests had reported, so the counts are incomplete."
    printf "%d passed, %d failed, %d skipped\n", (passed > skipped ? passed - skipped : 0), failed, skipped + ignored
}
