; The sum of the first hundred squares.
(define square (lambda (n) (* n n)))

(define sum
  (lambda (term list)
    (if list
        (+ (term (first list)) (sum term (rest list)))
        0)))

(define numbers (range 1 100))

(print (sum square numbers))
