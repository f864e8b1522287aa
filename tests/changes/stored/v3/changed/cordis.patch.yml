# mine
[]
