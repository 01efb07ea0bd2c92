SELECT topic, host, scheduler_says, nodes_say FROM job_disagreements WHERE job_key = $1 ORDER BY topic DESC, host
