#!/bin/sh
# The tour that `make demo` gives. It works on a copy of the samples, and leaves nothing behind.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/." "$scratch"
cd "$scratch"
unset DGM_STORE DGM_MODEL

say() { printf '\n# %s\n' "$1"; }
show() { printf '\n$ %s\n' "$1"; eval "$1" 2>&1; }

say "A language model: count a rhyme, and ask what comes next."
show 'dgm tokenize --store verse rhyme/rhyme.txt'
show 'dgm lm-next --store verse --top 3 --format table had a little'

say "Chinese reviews, from a spreadsheet."
show 'dgm tokenize --store reviews reviews-zh/train.csv'
show 'dgm train-svm --store reviews --quiet'
show 'echo 房间很干净，服务也热情 | dgm predict --store reviews --explain --format table'

say "Mail: learn from two Maildirs, and see what tells them apart."
show 'dgm tokenize ham=mail/ham spam=mail/spam'
show 'dgm rank-features --top 8 --format table'
show 'dgm lm-next --label spam --top 3 --format table click'
show 'dgm train-nb --model bayes.joblib'
show 'dgm train-svm'

say "Now the inbox, which has no labels."
show 'dgm predict mail/inbox --format table'
