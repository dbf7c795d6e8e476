id: mistralai/Voxtral-Small-24B-2507
revision: da5b42409f279fdd92febee0511a6c32828569c1
