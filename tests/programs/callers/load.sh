#!/bin/sh
# load.sh PROGRAM: some seconds of ordinary work for one of the distribution's own programs.
case $1 in
python3)
    exec /usr/bin/python3 -c 'import json, re, zlib
for i in range(60000):
    text = json.dumps({"key": [i, {"deep": [str(i)] * 20}]})
    json.loads(text), re.findall(r"\d+", text), zlib.compress(text.encode()), sorted(text)' ;;
perl)
    exec perl -e 'for $i (1..150) { my %h; $h{$_ * $i} = "x$_" for 1..10000;
        $s = join ",", sort { $a <=> $b } keys %h; $s =~ s/(\d)(\d)/$2$1/g }' ;;
sqlite3)
    exec sqlite3 :memory: 'create table t as with recursive n(i) as
        (select 1 union all select i + 1 from n limit 600000) select i, hex(randomblob(12)) h from n;
        create index by_h on t(h); delete from t where h in (select h from t order by h desc limit 300000)' ;;
xz)
    seq 600000 | xz -T2 --block-size=1MiB -6 >/dev/null ;;
esac
