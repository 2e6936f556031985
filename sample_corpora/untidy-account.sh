#!/bin/sh
# Lays the sample mail out in a new folder as a real account is kept: `untidy-account.sh FOLDER`.
set -eu

samples=$(dirname "$0")/mail
account=$1
mkdir "$account"
for folder in . .Junk .Lists .Sent .Trash; do
    mkdir -p "$account/$folder/cur" "$account/$folder/new" "$account/$folder/tmp"
done

# Good mail lies in two folders, and the server has compressed the lists' mail.
for mail in "$samples"/ham/cur/*; do
    name=${mail##*/}:2,S
    if grep -qi '^List-Id:' "$mail"; then
        gzip < "$mail" > "$account/.Lists/cur/$name"
    else
        cp "$mail" "$account/cur/$name"
    fi
done

# One spam was overlooked in the inbox. Another filter has tagged half of the rest, some came
# twice, and a few were deleted.
number=0
for mail in "$samples"/spam/cur/*; do
    name=${mail##*/}:2,S
    number=$((number + 1))
    case $number in
        30) cp "$mail" "$account/cur/$name" ;;
        ?[02468]) LC_ALL=C sed '1,/^$/s/^Subject:/Subject: [SPAM]/' "$mail" > "$account/.Junk/cur/$name" ;;
        ?5) tee "$account/.Junk/cur/again.$name" < "$mail" > "$account/.Junk/cur/$name" ;;
        [1-3]) cp "$mail" "$account/.Trash/cur/$name" ;;
        *) cp "$mail" "$account/.Junk/cur/$name" ;;
    esac
done

# Robin has written to the shop, whose offers look much like spam.
cat > "$account/.Sent/cur/1766000000.M1P1.sample:2,S" <<END
From: Robin <robin@home.example>
To: members@outdoors.example
Date: Wed, 17 Dec 2025 19:33:20 +0000
Subject: Walking boots

Do you have the brown ones in size 42?
END
