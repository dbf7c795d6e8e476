id: mistralai/Voxtral-Mini-4B-Realtime-2602
revision: 2769294da9567371363522aac9bbcfdd19447add
