SELECT * FROM explain_visibility(nullif($1, ''), $2, nullif($3, ''), $4, nullif($5, ''), nullif($6, ''))
