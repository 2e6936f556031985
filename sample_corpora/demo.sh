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

say "An untidy account: several folders, copies, another filter's tags, and a spam in the inbox."
show 'sh untidy-account.sh Maildir'
show 'export DGM_STORE=account'
show 'dgm tokenize --account Maildir'
show 'dgm train-svm --guard'

say "New mail comes. Sort it, and ask why. With so few good mails to go by, only obvious spam moves."
show 'cp mail/inbox/new/* Maildir/new'
show 'dgm sort Maildir'
show 'dgm log Maildir --only spam --explain'

say "Robin wrote to this shop, so its offers stay whatever the model thinks."
show 'dgm predict "$(grep -l members@outdoors.example Maildir/new/*)" --explain --format table'

say "From cron, this is silent unless something needs you."
show 'dgm status Maildir --check --quiet && echo all is well'
